AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  Twicelook's workspace on one Graviton instance. Operators reach it through Session Manager,
  and CloudFront serves its read-only site alone.

Parameters:
  Repository:
    Type: String
    Description: The ECR repository, in this account and region, that holds the Dockerfile's arm64 image.
    Default: twicelook
    AllowedPattern: '[a-z0-9][a-z0-9._/-]*'
  Tag:
    Type: String
    Description: Pulled whenever a service starts. To upgrade, push to it again and restart.
    Default: live
    AllowedPattern: '\w[\w.-]*'
  # Not looked up here: a newer image would replace the instance, and its database, at any update.
  MachineImage:
    Type: AWS::EC2::Image::Id
    Description: Amazon Linux 2023 for arm64.
  InstanceType:
    Type: String
    Description: A Graviton type. Allow 1.5 GB of memory for each core, and 1 GB more.
    Default: m7g.large
    AllowedPattern: '[a-z]+\d+g[a-z]*\.\w+'
  DiskSize:
    Type: Number
    Description: In GiB, for the image, the weights, the SQLite database and the published site.
    Default: 40
    MinValue: 20
  Vpc:
    Type: AWS::EC2::VPC::Id
    Description: With DNS host names on, as in a default VPC.
  Subnet:
    Type: AWS::EC2::Subnet::Id
    Description: A public subnet of that VPC.
  CloudFrontPrefixList:
    Type: String
    Description: The id of com.amazonaws.global.cloudfront.origin-facing in this region.
    AllowedPattern: 'pl-[0-9a-f]+'
  DatabaseParameter:
    Type: String
    Description: A SecureString in Parameter Store, such as /twicelook/database, that holds a PostgreSQL URL. Empty for SQLite.
    Default: ""
    AllowedPattern: '(/[\w./-]+)?'

Conditions:
  OnPostgres: !Not [!Equals [!Ref DatabaseParameter, ""]]

Resources:
  Files:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    # It keeps no versions, so a photo that is deleted in the workspace is gone.
    Properties:
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      OwnershipControls: {Rules: [{ObjectOwnership: BucketOwnerEnforced}]}
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      LifecycleConfiguration:
        Rules: [{Status: Enabled, AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}}]

  FilesOnlyOverTls:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Files
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Files.Arn, !Sub "${Files.Arn}/*"]
            Condition: {Bool: {"aws:SecureTransport": "false"}}

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 30

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ec2.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: workspace
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
                Resource: !Sub ${Files.Arn}/blobs/*
              - Effect: Allow
                Action: [s3:ListBucket]
                Resource: !GetAtt Files.Arn
              - Effect: Allow
                Action: [ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
                Resource: !Sub arn:${AWS::Partition}:ecr:${AWS::Region}:${AWS::AccountId}:repository/${Repository}
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt Logs.Arn
              # For signing in to ECR, and for Session Manager. Its managed policy would also read every parameter.
              - Effect: Allow
                Action:
                  - ecr:GetAuthorizationToken
                  - ssm:UpdateInstanceInformation
                  - ssmmessages:CreateControlChannel
                  - ssmmessages:CreateDataChannel
                  - ssmmessages:OpenControlChannel
                  - ssmmessages:OpenDataChannel
                Resource: "*"

  MayReadTheDatabaseUrl:
    Type: AWS::IAM::RolePolicy
    Condition: OnPostgres
    Properties:
      RoleName: !Ref Role
      PolicyName: database
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter]
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${DatabaseParameter}

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  Firewall:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: CloudFront to the read-only site, and nothing else
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 80, ToPort: 80, SourcePrefixListId: !Ref CloudFrontPrefixList}

  Interface:
    Type: AWS::EC2::NetworkInterface
    Properties:
      SubnetId: !Ref Subnet
      GroupSet: [!Ref Firewall]

  # A fixed address, bound before the instance starts, keeps the name that CloudFront knows it by.
  Address:
    Type: AWS::EC2::EIP
    Properties:
      Domain: vpc

  Binding:
    Type: AWS::EC2::EIPAssociation
    Properties:
      AllocationId: !GetAtt Address.AllocationId
      NetworkInterfaceId: !Ref Interface

  Instance:
    Type: AWS::EC2::Instance
    DependsOn: Binding
    Properties:
      ImageId: !Ref MachineImage
      InstanceType: !Ref InstanceType
      IamInstanceProfile: !Ref Profile
      NetworkInterfaces: [{DeviceIndex: "0", NetworkInterfaceId: !Ref Interface}]
      # One hop: the workspace, on the host's network, gets the role. The site, behind Docker's bridge, does not.
      MetadataOptions: {HttpTokens: required, HttpPutResponseHopLimit: 1}
      BlockDeviceMappings:
        - DeviceName: /dev/xvda
          Ebs: {VolumeType: gp3, VolumeSize: !Ref DiskSize, Encrypted: true, DeleteOnTermination: false}
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          set -euo pipefail
          dnf install -y docker
          install -d -o 10001 -g 10001 /srv/twicelook/data /srv/twicelook/site

          cat > /usr/local/bin/twicelook-run <<'END'
          #!/bin/bash
          set -euo pipefail
          export AWS_DEFAULT_REGION=${AWS::Region}
          registry=${AWS::AccountId}.dkr.ecr.${AWS::Region}.${AWS::URLSuffix}
          image=$registry/${Repository}:${Tag}
          aws ecr get-login-password | docker login --username AWS --password-stdin "$registry"
          docker pull --quiet "$image"
          docker rm --force "twicelook-$1" 2>/dev/null || true
          options=(--rm --init --name "twicelook-$1" --read-only --cap-drop ALL --security-opt no-new-privileges
            --log-driver awslogs --log-opt awslogs-region=${AWS::Region} --log-opt awslogs-group=${Logs}
            --log-opt "awslogs-stream=$1")
          if [ "$1" = site ]; then
            exec docker run "${!options[@]}" --tmpfs /tmp --publish 80:8765 --volume /srv/twicelook/site:/site:ro \
              "$image" serve --public /site/snapshot --host 0.0.0.0 --log-json
          fi
          if [ -n "${DatabaseParameter}" ]; then
            TWICELOOK_DATABASE=$(aws ssm get-parameter --name "${DatabaseParameter}" --with-decryption \
              --query Parameter.Value --output text)
            export TWICELOOK_DATABASE
          fi
          exec docker run "${!options[@]}" --network host --volume /tmp \
            --volume /srv/twicelook/data:/data --volume /srv/twicelook/site:/site \
            --env AWS_DEFAULT_REGION --env TWICELOOK_DATABASE --env TWICELOOK_BLOBS=s3://${Files}/blobs \
            "$image" serve --host 127.0.0.1 --log-json
          END

          cat > /usr/local/bin/twicelook-publish <<'END'
          #!/bin/bash
          set -euo pipefail
          docker exec twicelook-workspace twicelook publish /site/snapshot "$@"
          systemctl enable twicelook@site
          systemctl restart twicelook@site
          END

          cat > /etc/systemd/system/twicelook@.service <<'END'
          [Unit]
          Description=Twicelook %i
          Requires=docker.service
          After=docker.service
          [Service]
          ExecStart=/usr/local/bin/twicelook-run %i
          ExecStop=/usr/bin/docker stop twicelook-%i
          Restart=always
          RestartSec=10
          [Install]
          WantedBy=multi-user.target
          END

          chmod 755 /usr/local/bin/twicelook-run /usr/local/bin/twicelook-publish
          systemctl enable --now docker twicelook@workspace

  SiteCaching:
    Type: AWS::CloudFront::CachePolicy
    Properties:
      CachePolicyConfig:
        Name: !Sub ${AWS::StackName}-${AWS::Region}
        # The site says no-cache. A least lifetime overrides that, so that a crowd costs one request a minute.
        MinTTL: 60
        DefaultTTL: 60
        MaxTTL: 300
        ParametersInCacheKeyAndForwardedToOrigin:
          EnableAcceptEncodingGzip: true
          QueryStringsConfig: {QueryStringBehavior: all}
          CookiesConfig: {CookieBehavior: none}
          HeadersConfig: {HeaderBehavior: none}

  Site:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Enabled: true
        HttpVersion: http2and3
        PriceClass: PriceClass_100
        Origins:
          - Id: site
            DomainName: !GetAtt Instance.PublicDnsName
            CustomOriginConfig: {HTTPPort: 80, OriginProtocolPolicy: http-only}
        DefaultCacheBehavior:
          TargetOriginId: site
          ViewerProtocolPolicy: redirect-to-https
          AllowedMethods: [GET, HEAD]
          CachePolicyId: !Ref SiteCaching
          Compress: true

Outputs:
  Site:
    Value: !Sub https://${Site.DomainName}
  Tunnel:
    Description: Run this, and the workspace is at http://localhost:8765.
    Value: !Sub >-
      aws ssm start-session --target ${Instance} --document-name AWS-StartPortForwardingSession
      --parameters portNumber=8765,localPortNumber=8765
  Bucket:
    Value: !Ref Files
  SecurityGroup:
    Description: What a PostgreSQL server must let in.
    Value: !Ref Firewall
