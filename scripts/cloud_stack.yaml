AWSTemplateFormatVersion: "2010-09-09"
Description: The firewall and the head's role for an islands cluster, in the default VPC.

Parameters:
  SshFrom: {Type: String, Description: The addresses that may log in}
  WorkerType: {Type: String, Description: The one instance type that the head may start}

Resources:
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: SSH from one network, and anything between the nodes
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {Ref: SshFrom}}
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: {Fn::GetAtt: [Group, GroupId]}
      SourceSecurityGroupId: {Fn::GetAtt: [Group, GroupId]}
      IpProtocol: "-1"
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: own-workers
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - ec2:DescribeInstances
                  - ec2:DescribeInstanceTypes
                  - ec2:DescribeSecurityGroups
                  - ec2:DescribeSubnets
                Resource: "*"
              # A launch needs leave for its image, disk, subnet and so on, and for the instance.
              - Effect: Allow
                Action: ec2:RunInstances
                NotResource: {Fn::Sub: "arn:${AWS::Partition}:ec2:*:*:instance/*"}
              - Effect: Allow
                Action: ec2:RunInstances
                Resource: {Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*"}
                Condition:
                  StringEquals:
                    ec2:InstanceType: {Ref: WorkerType}
                    ec2:InstanceMarketType: spot
                    aws:RequestTag/ray-cluster-name: {Ref: "AWS::StackName"}
              - Effect: Allow
                Action: ec2:CreateTags
                Resource: "*"
                Condition: {StringEquals: {"ec2:CreateAction": RunInstances}}
              - Effect: Allow
                Action: ["ec2:CreateTags", "ec2:TerminateInstances"]
                Resource: "*"
                Condition:
                  StringEquals:
                    aws:ResourceTag/ray-cluster-name: {Ref: "AWS::StackName"}
              # An account's first spot request makes this role.
              - Effect: Allow
                Action: iam:CreateServiceLinkedRole
                Resource: "*"
                Condition: {StringEquals: {"iam:AWSServiceName": spot.amazonaws.com}}
  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [{Ref: Role}]

Outputs:
  Group: {Value: {Fn::GetAtt: [Group, GroupId]}}
  Profile: {Value: {Ref: Profile}}
